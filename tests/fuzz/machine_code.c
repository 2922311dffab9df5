/* The flow of control through a function, with its jump tables. */
#include "symbols/flow.h"
#include "target.h"

static bool never_returns(void *context, uint64_t target, bool is_slot)
{
    (void)context;
    return target % 2 == is_slot;
}

static const void *bytes_at(void *context, uint64_t address, size_t size)
{
    const struct pl_code *code = context;
    return address <= code->size && size <= code->size - address ? code->bytes + address : NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct pl_code code = {0, bytes, size};
    pl_flow flow PL_CLEANUP(pl_flow_deinit) = {0};
    pl_read_flow(&code, 1, (struct pl_surroundings){never_returns, bytes_at, &code}, &flow);
    PL_EACH (block, flow)
        PL_EACH (next, block->successors)
            REQUIRE(*next < flow.count);
    return 0;
}
