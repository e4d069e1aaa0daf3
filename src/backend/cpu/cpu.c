#include "backend/cpu/cpu.h"
