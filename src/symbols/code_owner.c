#include "symbols/code_owner.h"

#include "base/text.h"

enum pl_code_owner pl_code_owner_of(const char *path)
{
    const char *name = pl_base_name(path);
    if (pl_matches(name,
                   "libmpi.* libmpi_* libmpich* libmpifort* libmpicxx* libopen-pal* "
                   "libopen-rte* mca_* libmca_* libpmix* libucp.* libuct* libucs.* libfabric* "
                   "liboshmem* libsma.* libcaf_* libgomp* libomp.* libomp-* libiomp5* "
                   "libparlens-record* libparlens-flow* MPI.cpython* MPI.abi3.so"))
        return PL_CODE_RUNTIME;
    if (pl_matches(name,
                   "libc.* libc-* libm.* libm-* libmvec* ld-* libdl* librt.* librt-* libpthread* "
                   "libgcc_s* libstdc++* libc++* libgfortran* libquadmath* libatomic* "
                   "libffi* libasan* libubsan* [vdso]"))
        return PL_CODE_SYSTEM;
    return PL_CODE_USER;
}
