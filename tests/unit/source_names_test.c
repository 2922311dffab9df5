/* Linkers' names, as programmers wrote them. */
#include "base/memory.h"
#include "support/cmocka_all.h"
#include "symbols/source_names.h"

static void assert_name(const char *symbol, bool maybe_fortran, const char *expected)
{
    PL_AUTO_FREE char *name = pl_source_name(symbol, maybe_fortran);
    assert_string_equal(name, expected);
}

static void clones_and_versions_lose_their_suffixes(void **state)
{
    (void)state;
    assert_name("solve.constprop.0.isra.0", false, "solve");
    assert_name("solve.part.3.cold", false, "solve");
    assert_name("memcpy@@GLIBC_2.14", false, "memcpy");
}

static void fortran_loses_its_module_and_underscore(void **state)
{
    (void)state;
    assert_name("__grid_MOD_refine", false, "refine");
    assert_name("dgemm_", true, "dgemm");
    assert_name("private_", false, "private_");
}

static void cpp_loses_its_parameters_and_return_type(void **state)
{
    (void)state;
    assert_name("_ZN4Grid6refineEid.cold", false, "Grid::refine");
    assert_name("_ZNK4Grid4sizeEv", false, "Grid::size");
    assert_name("_Z3maxIiET_S0_S0_", false, "max<int>");
    assert_name("_Z3sumIjEjv", false, "sum<unsigned int>");
    assert_name("_Z4nameB5cxx11v", false, "name");
    assert_name("_Z5applyPFviE", false, "apply");
    assert_name("_ZN12_GLOBAL__N_14stepEv", false, "(anonymous namespace)::step");
    assert_name("_ZN4GridclEi", false, "Grid::operator()");
    assert_name("_ZN4GridltERKS_", false, "Grid::operator<");
    assert_name("_Znwm", false, "operator new");
    assert_name("_Z9operatorsIiEvv", false, "operators<int>");
    assert_name("_ZZ4mainENKUlvE_clEv", false, "main::{lambda()#1}::operator()");
    assert_name("_ZZNK4Grid4sizeEvENKUlvE_clEv", false,
                "Grid::size() const::{lambda()#1}::operator()");
    assert_name("_Znot_mangled", false, "_Znot_mangled");
}

static void bindings_count_as_the_same_call(void **state)
{
    (void)state;
    assert_true(pl_names_same_call("PMPI_Send", "MPI_Send"));
    assert_true(pl_names_same_call("mpi_send_", "MPI_Send"));
    assert_true(pl_names_same_call("mpi_send_f08ts_", "MPI_Send"));
    assert_false(pl_names_same_call("MPI_Sendrecv", "MPI_Send"));
    assert_false(pl_names_same_call("mpi_send_init_", "MPI_Send"));
    assert_false(pl_names_same_call("MPI_Sen", "MPI_Send"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(clones_and_versions_lose_their_suffixes),
        cmocka_unit_test(fortran_loses_its_module_and_underscore),
        cmocka_unit_test(cpp_loses_its_parameters_and_return_type),
        cmocka_unit_test(bindings_count_as_the_same_call),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
