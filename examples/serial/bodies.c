/* bodies [N]: N bodies attract each other. The forces could be parallel; the noise could not. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    STEPS = 5,
    DRAWS = 8
};

struct body {
    double x, y, vx, vy;
};

static void attract(struct body *bodies, int n)
{
    double dx;
    double dy;
    for (int i = 0; i < n; i++) {
        double ax = 0;
        double ay = 0;
        for (int j = 0; j < n; j++) {
            dx = bodies[j].x - bodies[i].x;
            dy = bodies[j].y - bodies[i].y;
            double square = dx * dx + dy * dy + 0.01;
            double pull = 1 / (square * sqrt(square));
            ax += dx * pull;
            ay += dy * pull;
        }
        bodies[i].vx += ax / n;
        bodies[i].vy += ay / n;
    }
}

static double noise(double seed, int n)
{
    for (int i = 0; i < n / DRAWS; i++)
        seed = 3.9 * seed * (1 - seed);
    return seed;
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 1000;
    struct body *bodies = calloc((size_t)n + 1, sizeof *bodies);
    double seed = 0.3;
    for (int i = 0; i < n; i++)
        bodies[i] = (struct body){cos(i) * i / n, sin(i) * i / n};
    for (int step = 0; step < STEPS; step++) {
        attract(bodies, n);
        for (int i = 0; i < n; i++) {
            seed = noise(seed, n);
            bodies[i].x += 0.01 * (bodies[i].vx + seed - 0.5);
            bodies[i].y += 0.01 * bodies[i].vy;
        }
    }
    printf("%.6f %.6f\n", bodies[n / 2].x, bodies[n / 2].y);
    free(bodies);
    return 0;
}
