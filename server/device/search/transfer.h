/* The reducer of mode transfer, which runs the walk of a plain sum again for each slab of the rays' ranges. */
#pragma once

#include "device/search/reducers.h"

void prepare_transfer(struct run *run);
void reduce_transfer(struct run *run);
