/* Built without instrumentation. */
double elsewhere(double x);

double elsewhere(double x)
{
    static double before;
    before = x + (before > 50);
    return before;
}
