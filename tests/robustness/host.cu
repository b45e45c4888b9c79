#include "scenario.cuh"

#include "cycles.cuh"
#include "faults.cuh"
#include "hosts.cuh"
#include "guests.cuh"
#include "shapes.cuh"
