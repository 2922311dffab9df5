#include "advise/instrument/calls.h"

#include "base/text.h"

static const char MATHEMATICS[] =
    "sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh exp exp2 exp10 expm1 log "
    "log2 "
    "log10 log1p pow sqrt cbrt hypot erf erfc tgamma fabs floor ceil round trunc rint lrint lround "
    "llround nearbyint fmod remainder fmin fmax fma copysign ldexp scalbn nextafter j0 j1 jn y0 y1 "
    "yn "
    "cabs carg cexp clog cpow csqrt csin ccos conj";

static const struct {
    const char *symbols, *effects;
} KNOWN[] = {
    {"llvm.memcpy* llvm.memmove* memcpy memmove", "c012"},
    {"llvm.memset* memset", "w02"},
    {"bzero", "w01"},
    {"llvm.* abs labs llabs toupper tolower isalpha isdigit isspace isalnum isupper islower "
     "__ctype_* __errno_location __muldc3 __mulsc3 __divdc3 __divsc3 __powi* __isnan* "
     "__isinf* __fpclassify* __cxa_guard_* __dynamic_cast __cxa_atexit _ZdlPv* _ZdaPv* "
     "_FortranAProgram* _FortranAMod* _FortranAFloor* _FortranACeiling* "
     "_FortranAExponent* _FortranAFraction* _FortranASpacing* _FortranAScale* _FortranANearest* "
     "_FortranAInitialize _FortranADestroy* _FortranAIsContiguous _FortranASize* _FortranALbound* "
     "_FortranAUbound* "
     "_FortranAAllocatableSetBounds _FortranAAllocatableInit* _FortranAAllocatableDeallocate* "
     "_FortranAArgumentCount _FortranASystemClock* _FortranACpuTime _FortranACharacterCompare* "
     "clock omp_get_wtime MPI_Wtime",
     ""},
    {"memcmp bcmp", "r02 r12"},
    {"memchr", "r02"},
    {"strlen strchr strrchr atoi atol atoll atof", "t0"},
    {"strcmp strstr strcasecmp strspn strcspn", "t0 t1"},
    {"strncmp", "t02 t12"},
    {"strcpy", "t1 T0"},
    {"strncpy", "t12 w02"},
    {"strcat", "t0 t1 T0"},
    {"sprintf snprintf", "p0 T0"},
    {"malloc _Znwm* _Znam*", "ar0"},
    {"calloc", "ar01"},
    {"aligned_alloc memalign", "ar1"},
    {"realloc", "p f0 ar1 wr1"},
    {"free", "f0"},
    {"fwrite", "r012 F"},
    {"fread", "w012 F"},
    {"printf fprintf vprintf vfprintf puts fputs putc fputc putchar fflush scanf fscanf "
     "__isoc99_scanf "
     "__isoc99_fscanf __isoc23_* getc fgetc getchar fgets getline fopen fclose fseek perror read "
     "write "
     "open close _ZNSo* _ZNSi* _ZStls* _ZStrs* _ZSt4endl* _ZSt7getline*",
     "p F"},
    {"_FortranAioOutputDescriptor", "d1 F"},
    {"_FortranAioInputDescriptor", "D1 F"},
    {"_FortranAio*", "p F"},
    {"rand srand random srandom drand48 lrand48 mrand48 srand48 strtok _FortranARandomSeed* "
     "_FortranARandomInit",
     "S"},
    {"_FortranARandomNumber", "D0 S"},
    {"_FortranAAssign* _FortranACopyOutAssign", "d1 D0"},
    {"_FortranACopyInAssign", "d1 N0 D0"},
    {"_FortranAAllocatableAllocate", "N0"},
    {"_FortranASumInteger* _FortranASumReal* _FortranAProductInteger* _FortranAProductReal* "
     "_FortranAMaxvalInteger* _FortranAMaxvalReal* _FortranAMinvalInteger* _FortranAMinvalReal* "
     "_FortranANorm2_*",
     "d0 d4"},
    {"_FortranACount _FortranAAll _FortranAAny", "d0"},
    {"_FortranADotProduct*", "d0 d1"},
    {"_FortranAMatmulDirect*", "d1 d2 D0"},
    {"_FortranAMatmul*", "d1 d2 N0 D0"},
    {"_FortranATranspose _FortranATrim _FortranAMaxloc* _FortranAMinloc* _FortranASumDim",
     "d1 N0 D0"},
};

const char *pl_effects_of(const char *symbol)
{
    size_t length = strlen(symbol);
    if (!length)
        return NULL;
    if (pl_matches(symbol, MATHEMATICS) ||
        (strchr("fl", symbol[length - 1]) && pl_span_matches(symbol, length - 1, MATHEMATICS)))
        return "";
    for (size_t i = 0; i < PL_COUNT(KNOWN); i++)
        if (pl_matches(symbol, KNOWN[i].symbols))
            return KNOWN[i].effects;
    return NULL;
}
