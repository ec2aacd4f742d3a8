// Every search.
#pragma once

#include "quantizers/search/affine.h"
#include "quantizers/search/fp4.h"
#include "quantizers/search/grid.h"
#include "quantizers/search/symmetric.h"
#include "quantizers/search/ternary.h"
