/* This tells which function a dispatcher of pybind11, nanobind, numpy, ctypes or cffi has been asked for. */
#pragma once

#include "tracer/hosts/host.h"
#include "tracer/hosts/python_call.h"

/* The result has no key unless the call is a dispatcher's. */
struct identity python_dispatch_identify(const struct python_call *call);
