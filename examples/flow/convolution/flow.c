/* An object for each strip. Main never waits between passes, and halos go from strip to strip. */
#include <parlens_flow.h>

#include "kernel.h"

PARLENS_CLASS(strip);

typedef unsigned char bytes[];

PARLENS_METHOD(strip, void, load, (bytes, pixels), (int, width))
{
    *self = make_strip(pixels, width, (int)(parlens_length(pixels) / (size_t)width));
}

PARLENS_METHOD(strip, bytes, edge, (int, is_bottom))
{
    unsigned char *rows = parlens_array(unsigned char, halo_bytes(self));
    return memcpy(rows, row_of(self, is_bottom ? self->rows - REACH : 0), halo_bytes(self));
}

PARLENS_METHOD(strip, void, set_halo, (int, is_bottom), (bytes, rows))
{
    memcpy(row_of(self, is_bottom ? self->rows : -REACH), rows, halo_bytes(self));
}

PARLENS_METHOD(strip, void, filter, (int, pass))
{
    convolve(self, pass);
}

PARLENS_METHOD(strip, bytes, unload)
{
    unsigned char *pixels = parlens_array(unsigned char, (size_t)self->rows *(size_t)self->width);
    finish_strip(self, pixels);
    return pixels;
}

int main(int argc, char **argv)
{
    parlens_start();
    struct image image = read_image(argc, argv);
    int count = count_strips(image.height, parlens_threads());
    parlens_object(strip) *strips = allocate((size_t)count, sizeof *strips);
    parlens_future(bytes) *results = allocate((size_t)count, sizeof *results);
    for (int i = 0; i < count; i++) {
        int start = part_start(image.height, count, i) * image.width;
        int end = part_start(image.height, count, i + 1) * image.width;
        strips[i] = parlens_new(strip);
        parlens_future(bytes) pixels = parlens_copy(image.pixels + start, (size_t)(end - start));
        parlens_call(load, strips[i], parlens_last(pixels), image.width);
    }
    for (int pass = 0, passes = read_count(argv[3]); pass < passes; pass++) {
        PARLENS_SCOPE;
        parlens_future(bytes) bottoms[count];
        parlens_future(bytes) tops[count];
        for (int i = 1; i < count; i++) {
            bottoms[i] = parlens_call(edge, strips[i - 1], 1);
            tops[i] = parlens_call(edge, strips[i], 0);
        }
        for (int i = 1; i < count; i++) {
            parlens_call(set_halo, strips[i], 0, bottoms[i]);
            parlens_call(set_halo, strips[i - 1], 1, tops[i]);
        }
        for (int i = 0; i < count; i++)
            parlens_call(filter, strips[i], pass);
    }
    for (int i = 0; i < count; i++)
        results[i] = parlens_call(unload, strips[i]);
    unsigned char *end = image.pixels;
    for (int i = 0; i < count; i++) {
        const unsigned char *pixels = parlens_get(results[i]);
        memcpy(end, pixels, parlens_length(pixels));
        end += parlens_length(pixels);
    }
    write_image(&image, argv[2]);
    free(results);
    free(strips);
    free(image.file);
}
