/* Included before each source that sites.py has rewritten. */

#include <stdbool.h>

/* Records that the site was reached, and says whether it is this process's mutant. */
bool mutated(unsigned site);

/* The comma lets `typeof` take a bit-field. */
#define SAME_TYPE(a, b) __builtin_types_compatible_p(__typeof__(0, a), __typeof__(0, b))

/* `other` in the mutant, if that has the same type, and otherwise `operand`. */
#define SWAPPED(site, operand, other)                                                              \
   (SAME_TYPE(operand, other) && mutated(site)                                                     \
       ? __builtin_choose_expr(SAME_TYPE(operand, other), other, operand)                          \
       : operand)
