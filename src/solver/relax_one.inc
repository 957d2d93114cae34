// Defines relax.inc's functions for single values, with the names that TYPED makes. Needs REAL too.
#define VALUE REAL
#define LOAD(from) (*(from))
#define STORE(to, value) (*(to) = (value))
#define NAMED TYPED
#include "solver/relax.inc"
