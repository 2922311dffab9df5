/* Two large blocks cross one after the other, though they could at once. */
#include "planted.h"

enum {
    BYTES = 1 << 16,
    BLOCKS = 500
};

static char out[BYTES], in[BYTES];

static NAMED void swap_blocks(void)
{
    if (fixed) {
        MPI_Sendrecv(out, BYTES, MPI_BYTE, !rank, 0, in, BYTES, MPI_BYTE, !rank, 0, WORLD,
                     MPI_STATUS_IGNORE);
        return;
    }
    for (int turn = 0; turn < 2; turn++) {
        if (turn == rank)
            /* The next line: @fault serialised_transfers swap_blocks */
            MPI_Send(out, BYTES, MPI_BYTE, !rank, 0, WORLD);
        else
            MPI_Recv(in, BYTES, MPI_BYTE, !rank, 0, WORLD, MPI_STATUS_IGNORE);
    }
}

static void step(int number)
{
    memset(out, number, sizeof out);
    work(8);
    for (int block = 0; block < BLOCKS; block++)
        swap_blocks();
}
