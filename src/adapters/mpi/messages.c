#include "adapters/mpi/messages.h"

bool pl_mpi_took_message(int result)
{
    int error_class = MPI_SUCCESS;
    if (result != MPI_SUCCESS)
        pl_mpi.Error_class(result, &error_class);
    return result == MPI_SUCCESS || error_class == MPI_ERR_TRUNCATE;
}

int pl_mpi_prepare(const struct pl_mpi_wrapper *wrapper, const struct pl_mpi_args *args,
                   struct pl_call *call, struct pl_mpi_comm *comm, const struct pl_op *ops,
                   size_t count)
{
    pl_call_enter(call, NULL, 0);
    int result = wrapper->invoke(args);
    pl_call_stop(call);
    struct pl_mpi_recipe *recipe =
        result == MPI_SUCCESS && count ? pl_mpi_recipe_create(ops, count, true) : NULL;
    if (recipe) {
        struct pl_mpi_request request = pl_mpi_request_for(ops, comm);
        request.recipe = recipe;
        request.inactive = true;
        pl_mpi_request_add(pl_mpi_request_key(*args->requests), request);
    }
    return pl_mpi_leave(call, result);
}

int pl_mpi_leave_exchanging(struct pl_call *call, int result, const MPI_Request *handle,
                            struct pl_mpi_comm *comm, const struct pl_op *ops, size_t count)
{
    struct pl_request_name name = {0};
    for (size_t i = 0; i < count; i++)
        name = pl_name_request(call);
    if (result == MPI_SUCCESS && count) {
        struct pl_mpi_request request = pl_mpi_request_for(&ops[count - 1], comm);
        request.name = name;
        request.also_sends = count == 2;
        request.recipe = pl_mpi_recipe_create(&ops[count - 1], 1, false);
        pl_mpi_request_add(pl_mpi_request_key(*handle), request);
    }
    return pl_mpi_leave(call, result);
}
