/* The server. A login node is shared, so it listens on loopback only, answers only under a random
 * token, and refuses a Host that is not local, as one of a rebound DNS name would be. It has no
 * document root: all that it sends is the page, or an answer of view/routes.h. */
#include <civetweb.h>
#include <errno.h>
#include <stdio.h>
#include <sys/random.h>

#include "base/text.h"
#include "view/page.h"
#include "view/routes.h"

enum {
    LARGEST_FORM = 4 << 20,
    STACK_BYTES = 8 << 20
};

static struct {
    struct pl_view_options options;
    struct pl_served_run *runs;
    struct pl_server_address address;
} server;

static int respond(struct mg_connection *connection, int status, const char *type,
                   struct pl_span body)
{
    mg_printf(connection,
              "HTTP/1.1 %d %s\r\nContent-Type: %s\r\nContent-Length: %zu\r\n"
              "Cache-Control: no-store\r\nX-Content-Type-Options: nosniff\r\n"
              "Referrer-Policy: no-referrer\r\nX-Frame-Options: DENY\r\n"
              "Cross-Origin-Resource-Policy: same-origin\r\n\r\n",
              status, mg_get_response_code_text(connection, status), type, body.length);
    mg_write(connection, body.bytes, body.length);
    return status;
}

static int refuse(struct mg_connection *connection, int status, const char *why)
{
    return respond(connection, status, "text/plain; charset=utf-8",
                   (struct pl_span){why, strlen(why)});
}

/* Any port will do, since a tunnel may have another. */
static bool is_local_host(const char *host)
{
    if (!host)
        return false;
    const char *colon = strrchr(host, ':');
    bool has_port = colon && !colon[1 + strspn(colon + 1, "0123456789")];
    return pl_span_matches(host, has_port ? (size_t)(colon - host) : strlen(host),
                           "localhost 127.0.0.1 [::1]");
}

/* What follows "/TOKEN/", or NULL. Its time tells nothing of the token. */
static const char *after_token(const char *path)
{
    size_t length = strlen(server.address.token);
    if (!path || strlen(path) < length + 2)
        return NULL;
    unsigned difference = path[length + 1] != '/';
    for (size_t i = 0; i < length; i++)
        difference |= (unsigned)(path[i + 1] ^ server.address.token[i]);
    return difference ? NULL : path + length + 2;
}

struct errand {
    struct pl_request request;
    pl_buffer *out;
};

static void *run_errand(void *context)
{
    struct errand *errand = context;
    return pl_answer_request(&errand->request, errand->out);
}

/* CivetWeb's threads have stacks of 100 kB, which libdw overruns. */
static struct pl_error *answer_on_large_stack(struct errand *errand)
{
    pthread_t thread;
    pthread_attr_t attributes;
    void *error = NULL;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    errno = pthread_create(&thread, &attributes, run_errand, errand);
    if (errno)
        error = pl_system_errorf("cannot start a thread");
    else
        pthread_join(thread, &error);
    pthread_attr_destroy(&attributes);
    return error;
}

static int answer(struct mg_connection *connection, const char *route)
{
    const struct mg_request_info *info = mg_get_request_info(connection);
    if (info->content_length > LARGEST_FORM)
        return refuse(connection, 413, "The request is too large.");
    size_t size = (size_t)PL_MAX(info->content_length, 0);
    PL_AUTO_FREE char *form = pl_alloc(size + 1, 1);
    if (size && mg_read(connection, form, size) != (int)size)
        return refuse(connection, 400, "The request is cut short.");
    PL_AUTO_BUFFER out = {0};
    struct pl_error *error = answer_on_large_stack(
        &(struct errand){{route, form, server.runs, server.options.run_count}, &out});
    int status = error ? refuse(connection, 400, error->message)
                       : respond(connection, 200,
                                 pl_matches(route, "picture field") ? "application/octet-stream"
                                                                    : "application/json",
                                 (struct pl_span){(const char *)out.at, out.count});
    pl_error_destroy(error);
    return status;
}

static int handle(struct mg_connection *connection)
{
    const struct mg_request_info *info = mg_get_request_info(connection);
    const char *rest = after_token(info->local_uri);
    if (!is_local_host(mg_get_header(connection, "Host")))
        return refuse(connection, 403, "This server answers only as localhost.");
    if (!rest)
        return refuse(connection, 403, "Use the whole address that parlens view has printed.");
    if (!*rest && pl_equal(info->request_method, "GET"))
        return respond(connection, 200, "text/html; charset=utf-8", pl_viewer_page());
    if (pl_starts_with(rest, "api/") && pl_equal(info->request_method, "POST"))
        return answer(connection, rest + strlen("api/"));
    return refuse(connection, 404, "There is nothing here.");
}

static struct pl_error *make_token(char *out)
{
    uint8_t bytes[(sizeof server.address.token - 1) / 2];
    if (getrandom(bytes, sizeof bytes, 0) != sizeof bytes)
        return pl_system_errorf("cannot make a random token");
    for (size_t i = 0; i < sizeof bytes; i++)
        snprintf(out + 2 * i, 3, "%02x", bytes[i]);
    return NULL;
}

static int ignore_message(const struct mg_connection *connection, const char *message)
{
    (void)connection, (void)message;
    return 1;
}

struct pl_error *pl_start_server(const struct pl_view_options *options, unsigned port,
                                 struct pl_server_address *out)
{
    server.options = *options;
    server.runs = pl_alloc(options->run_count, sizeof *server.runs);
    struct pl_error *error = make_token(server.address.token);
    for (size_t i = 0; i < options->run_count && !error; i++)
        error = pl_served_run_init(&server.runs[i], options->runs[i], &server.options);
    if (error)
        return error;
    PL_AUTO_FREE char *address = pl_format("127.0.0.1:%u", port);
    /* An idle connection holds a thread, and a browser keeps six. */
    const char *settings[] = {"listening_ports",
                              address,
                              "num_threads",
                              "24",
                              "enable_keep_alive",
                              "yes",
                              "keep_alive_timeout_ms",
                              "2000",
                              "tcp_nodelay",
                              "1",
                              NULL};
    struct mg_callbacks callbacks = {.begin_request = handle, .log_message = ignore_message};
    mg_init_library(0);
    static struct mg_context *context;
    struct mg_server_port bound;
    if (!(context = mg_start(&callbacks, NULL, settings)) ||
        mg_get_server_ports(context, 1, &bound) != 1)
        return pl_errorf("cannot listen on port %u of 127.0.0.1; choose another with --port", port);
    server.address.port = (unsigned)bound.port;
    *out = server.address;
    return NULL;
}
