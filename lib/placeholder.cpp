#include "quantizers/codec.h"
