/* Names for the parts of a program, and for what it counts. Link with -lparlens.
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
