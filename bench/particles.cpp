/* A molecular-dynamics code in the style of C++ that is full of small functions: vector operators,
 * accessors, virtual forces, containers and lambdas. */
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <memory>
#include <tuple>
#include <vector>

namespace md
{

struct vector3 {
    double x, y, z;
};

vector3 operator+(vector3 a, vector3 b)
{
    return {a.x + b.x, a.y + b.y, a.z + b.z};
}

vector3 operator-(vector3 a, vector3 b)
{
    return {a.x - b.x, a.y - b.y, a.z - b.z};
}

vector3 operator*(double factor, vector3 a)
{
    return {factor * a.x, factor * a.y, factor * a.z};
}

double dot(vector3 a, vector3 b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

struct particle {
    vector3 position, velocity, force;
};

struct potential {
    virtual ~potential() = default;
    virtual double strength(double squared) const = 0;
};

struct repulsion : potential {
    double strength(double squared) const override
    {
        return std::max(0.0, 1 / std::sqrt(squared + 0.01) - 1);
    }
};

struct attraction : potential {
    double strength(double squared) const override
    {
        return -0.01 / (1 + squared * squared);
    }
};

class box
{
  public:
    explicit box(int side)
    {
        for (int i = 0; i < side * side * side; i++) {
            int row = i / side;
            int layer = row / side;
            vector3 place = {double(i % side), double(row % side), double(layer)};
            particles.push_back({0.9 * place, {std::sin(i), std::cos(i), 0}, {}});
        }
        potentials.push_back(std::make_unique<repulsion>());
        potentials.push_back(std::make_unique<attraction>());
    }

    void step()
    {
        sort_into_cells();
        each_pair([this](particle &a, particle &b) { interact(a, b); });
        for (particle &each : particles)
            advance(each, 0.002);
    }

    double energy() const
    {
        double sum = 0;
        for (const particle &each : particles)
            sum += dot(each.velocity, each.velocity) / 2;
        return sum;
    }

  private:
    using cell = std::tuple<int, int, int>;

    static cell cell_of(const particle &each)
    {
        return {int(std::floor(each.position.x / 3)), int(std::floor(each.position.y / 3)),
                int(std::floor(each.position.z / 3))};
    }

    void sort_into_cells()
    {
        std::sort(particles.begin(), particles.end(),
                  [](const particle &a, const particle &b) { return cell_of(a) < cell_of(b); });
        cells.clear();
        for (particle &each : particles)
            cells[cell_of(each)].push_back(&each);
    }

    void each_pair(const std::function<void(particle &, particle &)> &action)
    {
        for (auto &entry : cells)
            for (particle *a : entry.second)
                for (particle *b : entry.second)
                    if (a < b)
                        action(*a, *b);
    }

    void interact(particle &a, particle &b) const
    {
        vector3 apart = a.position - b.position;
        for (const auto &each : potentials) {
            vector3 force = each->strength(dot(apart, apart)) * apart;
            a.force = a.force + force;
            b.force = b.force - force;
        }
    }

    static void advance(particle &each, double time)
    {
        each.velocity = each.velocity + time * each.force;
        each.position = each.position + time * each.velocity;
        each.force = {};
    }

    std::vector<particle> particles;
    std::vector<std::unique_ptr<potential>> potentials;
    std::map<cell, std::vector<particle *>> cells;
};

} // namespace md

int main(int argc, char **argv)
{
    md::box box(16);
    for (long step = argc == 2 ? std::strtol(argv[1], nullptr, 10) : 0; step > 0; step--)
        box.step();
    std::printf("%.6f\n", box.energy());
}
