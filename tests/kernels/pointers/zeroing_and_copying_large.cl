// It is too slow on lavapipe.
// run: k --options=-DN=1000 0 --expect o=65325
// only on llvmpipe
#include "zeroing_and_copying.cl"
