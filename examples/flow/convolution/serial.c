#include "kernel.h"

int main(int argc, char **argv)
{
    struct image image = read_image(argc, argv);
    struct strip strip = make_strip(image.pixels, image.width, image.height);
    for (int pass = 0, passes = read_count(argv[3]); pass < passes; pass++)
        convolve(&strip, pass);
    finish_strip(&strip, image.pixels);
    write_image(&image, argv[2]);
    free(image.file);
}
