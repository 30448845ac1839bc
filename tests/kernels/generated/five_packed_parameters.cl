// A function that is kept gets its many parameters packed in vectors, here one of five shorts.
// gallivm has no case for vec5, and crashes.
// run: k 1 --expect o=1661087745
#define TWICE(x) x x
#define MANY(x) TWICE(TWICE(TWICE(TWICE(x))))
#define FIVE(F, x) F(x##0) F(x##1) F(x##2) F(x##3) F(x##4)
#define INTS(F) FIVE(F, a) FIVE(F, b) FIVE(F, c) FIVE(F, d) FIVE(F, e) FIVE(F, f)
#define INT(x) , uint x
#define SHORT(x) , ushort x
#define MIX(x) h = h * 31 ^ x;
#define PASS(x) , h

uint hash(uint h INTS(INT) FIVE(SHORT, s))
{
    TWICE(TWICE(INTS(MIX) FIVE(MIX, s)))
    return h;
}

kernel void k(global uint *o)
{
    uint h = *o;
    MANY(h = hash(h INTS(PASS) FIVE(PASS, s));)
    *o = h;
}
