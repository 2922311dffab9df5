/* Names for the parts of a program, for what it counts, and for what can be steered. Link with
 * -lparlens.
 *
 * Without `parlens run`, each call tests one pointer and returns. A name is copied, so it may lie
 * in a buffer that is used again. Any thread may call these, and has regions of its own. */
#ifndef PARLENS_H
#define PARLENS_H

#ifdef __cplusplus
extern "C" {
#endif

/* A region is a node of the call tree, with all that runs inside it. Ending one also ends those
 * that were begun inside it. */
void parlens_region_begin(const char *name);
void parlens_region_end(const char *name);

/* A phase is a region that lasts until the next, or until the region around it or its thread ends.
 * NULL or "" begins none. */
void parlens_phase(const char *name);

/* A counter is kept for each call path: the sum of what was added, or the value last set. */
void parlens_counter_add(const char *name, double amount);
void parlens_counter_set(const char *name, double value);

/* A place where `parlens steer` may stop the program. Every rank must come here equally often. */
void parlens_point(const char *name);

enum parlens_type {
    PARLENS_INT,
    PARLENS_INT64,
    PARLENS_FLOAT,
    PARLENS_DOUBLE
};

enum parlens_access {
    PARLENS_READ_ONLY,
    PARLENS_WRITABLE
};

/* Gives `count` values a name that needs no debug information, and holds at any optimisation. They
 * must stay there until the name is given again; a NULL address takes it back. */
void parlens_variable(const char *name, const void *address, enum parlens_type type, long count,
                      enum parlens_access access);

enum {
    PARLENS_BLOCK = 0, /* as even as can be, with the longer blocks first */
    PARLENS_CYCLIC = 1
};

/* These make a variable, registered or not, the local part of an array of all ranks. Call one for
 * each axis, from 0. It has `size` elements in all, and `halo` copies on each side of a rank's own.
 *
 * The first deals them out to `ranks` ranks, in blocks of the given length or as named above. The
 * axes' ranks form a grid, in the order of MPI_Cart_create. The second names this rank's own. */
void parlens_axis(const char *name, int axis, long size, int ranks, long block, int halo);
void parlens_axis_range(const char *name, int axis, long size, long first, long count, int halo);

#ifdef __cplusplus
}

namespace parlens
{

/* A region that lasts as long as this object, which the name must outlast. */
class region
{
  public:
    explicit region(const char *name) : name_(name)
    {
        parlens_region_begin(name);
    }
    ~region()
    {
        parlens_region_end(name_);
    }

  private:
    region(const region &); /* not defined, in a way that C++98 knows */
    region &operator=(const region &);
    const char *name_;
};

} /* namespace parlens */
#endif

#endif
