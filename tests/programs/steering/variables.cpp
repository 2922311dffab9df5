// Classes and containers, seen from a member function.
#include <array>
#include <cstdio>
#include <memory>
#include <parlens.h>
#include <string>
#include <vector>

namespace physics
{
double gravity = 9.81;
}

namespace chemistry
{
double gravity = 1;
}

struct Base {
    virtual ~Base() = default;
    int id = 7;
};

struct Mesh : Base {
    static int count;
    std::vector<double> weights{0.5, 1.5, 2.5};
    std::vector<std::vector<int>> rows{{1, 2}, {3, 4, 5}};
    std::vector<int> empty;
    std::vector<std::array<int, 2>> pairs{{{1, 2}}, {{3, 4}}};
    std::array<float, 2> corner{{1, 2}};
    std::string name = "a name too long to lie in the string";
    std::unique_ptr<Base> owned{new Base};
    std::shared_ptr<double> shared = std::make_shared<double>(4);

    __attribute__((noinline)) void advance(const int &by)
    {
        parlens_point("advance");
        id += by;
    }
};

int Mesh::count = 3;

int main()
{
    Mesh mesh;
    mesh.advance(2);
    std::printf("%d %g %g\n", mesh.id, mesh.weights[1], physics::gravity);
}
