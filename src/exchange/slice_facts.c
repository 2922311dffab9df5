#include "exchange/slice_facts.h"

#include "analysis/call_summary.h"

size_t pl_list_slice_facts(const struct pl_paths *paths, const struct pl_slice *slice,
                           struct pl_slice_fact *out)
{
    const struct pl_path *path = &paths->nodes.at[slice->path];
    PL_AUTO_FREE struct pl_op *ops = pl_alloc(slice->op_count, sizeof *ops);
    for (size_t i = 0; i < slice->op_count; i++)
        ops[i] = slice->ops[i].op;
    struct pl_call_summary call = pl_summarise_call(ops, slice->op_count);
    uint64_t bytes = call.bytes_sent + call.bytes_received + call.file_bytes;
    size_t count = 0;
    if (path->file)
        out[count++] = (struct pl_slice_fact){"file", path->file};
    if (path->line)
        out[count++] = (struct pl_slice_fact){"line", .number = path->line};
    if (call.peer >= 0)
        out[count++] = (struct pl_slice_fact){"peer", .number = call.peer};
    if (call.tag >= 0)
        out[count++] = (struct pl_slice_fact){"tag", .number = call.tag};
    if (bytes && !slice->mishap)
        out[count++] = (struct pl_slice_fact){"bytes", .number = (int64_t)bytes};
    if (slice->calls)
        out[count++] = (struct pl_slice_fact){"calls", .number = (int64_t)slice->calls};
    if (slice->mishap)
        out[count++] = (struct pl_slice_fact){"outcome", pl_mishap_name(slice->mishap)};
    return count;
}

const char *pl_slice_category(const struct pl_paths *paths, const struct pl_slice *slice)
{
    return slice->site == PL_NONE ? "sampled" : pl_kind_name(paths->nodes.at[slice->path].kind);
}
