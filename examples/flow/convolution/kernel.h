/* Applies two 9 x 9 filters in turn to a grey image: PROGRAM INPUT.pgm OUTPUT.pgm PASSES
 *
 * A strip of rows has a halo above and below, and black lies beyond the image. */
#pragma once

#include "../common.h"

enum {
    REACH = 4,
    SPAN = 2 * REACH + 1
};

struct image {
    int width, height;
    unsigned char *file;
    unsigned char *pixels; /* within the file */
};

struct strip {
    int width, rows;
    size_t stride;
    unsigned char *now, *next;
};

static inline struct image read_image(int argc, char **argv)
{
    if (argc != 4)
        refuse("usage: %s INPUT.pgm OUTPUT.pgm PASSES", argv[0]);
    size_t size;
    char *text = read_file(argv[1], &size);
    char *at = text + strspn(text, "P5");
    long numbers[3];
    for (int i = 0; i < 3; i++) {
        while (*(at += strspn(at, " \t\r\n")) == '#')
            at += strcspn(at, "\n");
        numbers[i] = strtol(at, &at, 10);
    }
    if (strncmp(text, "P5", 2) != 0 || numbers[0] < 1 || numbers[0] > 1 << 15 || numbers[1] < 1 ||
        numbers[1] > 1 << 15 || numbers[2] != 255 ||
        numbers[0] * numbers[1] >= (long)size - (at - text))
        refuse("%s is no whole binary PGM image of 256 greys", argv[1]);
    return (struct image){(int)numbers[0], (int)numbers[1], (unsigned char *)text,
                          (unsigned char *)at + 1};
}

static inline void write_image(const struct image *image, const char *path)
{
    FILE *file = fopen(path, "wb");
    if (!file || fprintf(file, "P5\n%d %d\n255\n", image->width, image->height) < 0 ||
        !fwrite(image->pixels, (size_t)image->width * (size_t)image->height, 1, file) ||
        fclose(file) != 0)
        refuse("cannot write %s", path);
}

/* As many as are wanted, if each is at least as high as a halo. */
static inline int count_strips(int height, int wanted)
{
    int count = height / REACH < wanted ? height / REACH : wanted;
    return count > 1 ? count : 1;
}

/* Rows from -REACH to `rows + REACH` exist. */
static inline unsigned char *row_of(const struct strip *strip, int row)
{
    return strip->now + (size_t)(row + REACH) * strip->stride;
}

static inline size_t halo_bytes(const struct strip *strip)
{
    return REACH * strip->stride;
}

static inline struct strip make_strip(const unsigned char *pixels, int width, int rows)
{
    struct strip strip = {width, rows, (size_t)width + 2 * (size_t)REACH};
    strip.now = allocate((size_t)rows + 2 * (size_t)REACH, strip.stride);
    strip.next = allocate((size_t)rows + 2 * (size_t)REACH, strip.stride);
    for (int row = 0; row < rows; row++)
        memcpy(row_of(&strip, row) + REACH, pixels + (size_t)row * (size_t)width, (size_t)width);
    return strip;
}

static inline void finish_strip(struct strip *strip, unsigned char *pixels)
{
    size_t width = (size_t)strip->width;
    for (int row = 0; row < strip->rows; row++)
        memcpy(pixels + (size_t)row * width, row_of(strip, row) + REACH, width);
    free(strip->now);
    free(strip->next);
}

/* Even passes blur, and odd ones sharpen. */
KERNEL void convolve(struct strip *strip, int pass)
{
    int weights[SPAN][SPAN];
    int total = 0;
    for (int a = 0; a < SPAN; a++) {
        for (int b = 0; b < SPAN; b++) {
            int tent = (REACH + 1 - abs(a - REACH)) * (REACH + 1 - abs(b - REACH));
            total += weights[a][b] = pass % 2 ? (a == REACH && b == REACH) * 1250 - tent : tent;
        }
    }
    for (int row = 0; row < strip->rows; row++) {
        unsigned char *out = strip->next + (size_t)(row + REACH) * strip->stride + REACH;
        for (int column = 0; column < strip->width; column++) {
            int sum = total / 2;
            for (int a = 0; a < SPAN; a++)
                for (int b = 0; b < SPAN; b++)
                    sum += weights[a][b] * row_of(strip, row + a - REACH)[column + b];
            sum /= total;
            out[column] = (unsigned char)(sum < 0 ? 0 : sum > 255 ? 255 : sum);
        }
    }
    unsigned char *before = strip->now;
    strip->now = strip->next;
    strip->next = before;
}
