/* libclc 15's tgamma is exp(lgamma(x)), which loses a bit for each bit of the logarithm's integer
 * part.
 *
 * Below 12, exact steps of 1 lead to the Taylor series of 1 / gamma(1 + r) for |r| <= 1/2. Above 12
 * is Stirling's series, with the power in two halves that cannot overflow. Past `limit` every
 * result is zero or infinite.
 */
#define TAYLOR { \
   1.0, 0.5772156649015329, -0.6558780715202539, \
   -0.04200263503409524, 0.16653861138229148, -0.04219773455554433, \
   -0.009621971527876973, 0.0072189432466631, -0.0011651675918590652, \
   -0.00021524167411495098, 0.0001280502823881162, -2.013485478078824e-05, \
   -1.2504934821426706e-06, 1.133027231981696e-06, -2.056338416977607e-07, \
   6.116095104481416e-09, 5.002007644469223e-09, -1.18127457048702e-09, \
   1.0434267116911005e-10, 7.782263439905071e-12, -3.696805618642206e-12, \
}
#define STIRLING \
   {1.0 / 12, -1.0 / 360, 1.0 / 1260, -1.0 / 1680, 1.0 / 1188, -691.0 / 360360, 1.0 / 156}

#define TGAMMA(T, terms, limit)                                                  \
   static constant T taylor_##T[] = TAYLOR, stirling_##T[] = STIRLING;           \
   static T tgamma_##T(T x)                                                      \
   {                                                                             \
      const T nearest = rint(x), r = x - nearest;                                \
      T sum = 0;                                                                 \
      if (x < 0 && r == 0)                                                       \
         return NAN;                                                             \
      if (fabs(x) < 12) {                                                        \
         T product = nearest > 0 ? 1 : x;                                        \
         for (int i = terms - 1; i >= 0; i--)                                    \
            sum = sum * r + taylor_##T[i];                                       \
         for (int i = 1; i < (nearest > 0 ? nearest : 1 - nearest); i++)         \
            product *= nearest > 0 ? x - i : x + i;                              \
         return nearest > 0 ? product / sum : 1 / (product * sum);               \
      }                                                                          \
      const T a = fabs(x) > limit ? limit : fabs(x);                             \
      for (int i = 6; i >= 0; i--)                                               \
         sum = sum / (a * a) + stirling_##T[i];                                  \
      const T root = pow(a, a / 2 - (T)0.25);                                    \
      const T rest = root * exp(-a) * exp(sum / a) * (T)2.5066282746310005;      \
      return x > 0 ? rest * root : (T)M_PI / (a * sinpi(x) * rest) / root;       \
   }

TGAMMA(float, 12, 45)
TGAMMA(double, 21, 200)

/* libclc 15's erfc rounds x * x + 0.5625, which costs up to 48 ulps once that is an exponent.
 *
 * With u = a / (2 + a), erfc(a) is (1 - u) * exp_float(u * q(u) - a * a). The polynomial is a fit of q by
 * least squares, at Chebyshev's points. The square of a's upper 12 bits is exact.
 */
static constant float erfc_fit[] = {
   -1.3435881f,  -0.0033968026f, 0.38553566f, -0.020725997f, -0.27418056f,
   -0.01645452f, 0.25138453f,    0.08795252f, -0.19327596f,  -0.15005618f,
};

static float erfc_float(float x)
{
   const float a = fabs(x) > 11 ? 11 : fabs(x), u = a / (2 + a);
   const float upper = upper_12_bits(a);
   float q = 0;
   for (int i = 9; i >= 0; i--)
      q = q * (u - 0.5f) + erfc_fit[i];
   const float rest = exp_float(u * q - (a - upper) * (a + upper)) * (2 / (2 + a));
   const float result = exp_float(-upper * upper) * rest;
   return x < 0 ? 2 - result : result;
}
