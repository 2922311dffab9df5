// Two ranks, calling from C++ functions of several kinds, and through MPI's C++ bindings.
#include <mpi.h>

namespace solver
{
template <typename Number> struct Halo {
    Number value{};

    void exchange(int peer)
    {
        MPI_Sendrecv_replace(&value, 1, MPI_DOUBLE, peer, 0, peer, 0, world, ignore); // @method
    }

    ~Halo()
    {
        MPI_Barrier(world); // @destructor
    }

    MPI_Comm world = MPI_COMM_WORLD;
    MPI_Status *ignore = MPI_STATUS_IGNORE;
};

int sum(int value)
{
    int total = 0;
    MPI::COMM_WORLD.Allreduce(&value, &total, 1, MPI::INT, MPI::SUM); // @binding
    return total;
}
} // namespace solver

int main()
{
    MPI::Init();
    int rank = MPI::COMM_WORLD.Get_rank();
    int total = 0;
    try {
        solver::Halo<double> halo{1.0 * rank};
        halo.exchange(1 - rank);
        throw static_cast<int>(halo.value);
    } catch (int other) {
        total = solver::sum(other + 1);
    }
    MPI::Finalize();
    return total == 3 ? 0 : 1;
}
