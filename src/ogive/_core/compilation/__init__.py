"""How kernels are compiled and kept. All our use of numba's private API is here."""
