/** SimGrid writes this for every type that the program built itself. */
export const DERIVED_TYPE = -1;

/** Bytes by SimGrid 3.32's number for each predefined type, as SimGrid sizes them on 64-bit Linux. */
export const TYPE_BYTES: readonly number[] = [
  // 0: double, int, char, short, long, float, byte, long long
  8, 4, 1, 2, 8, 4, 1, 8,
  // 8: signed char; unsigned char, short, int, long and long long; long double, wchar_t, bool
  1, 1, 2, 4, 8, 8, 16, 4, 1,
  // 17: int8_t to int64_t, uint8_t to uint64_t
  1, 2, 4, 8, 1, 2, 4, 8,
  // 25: C's three complex types, MPI_Aint, MPI_Offset
  8, 16, 32, 8, 8,
  // 30: the pairs of MPI_MINLOC, with their padding
  8, 16, 16, 8, 8, 8, 16, 16,
  // 38: Fortran's REAL, REAL4 to REAL16, COMPLEX8 to COMPLEX32, INTEGER1 to INTEGER16
  4, 4, 8, 16, 8, 16, 16, 4, 2, 4, 8, 16,
  // 50: long double and int; C++'s bool and three complex types
  32, 1, 8, 16, 32,
  // 55: the two bounds, packed, a pointer, MPI_Count
  0, 0, 1, 8, 8,
];
