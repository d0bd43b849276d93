// A kernel whose work-groups go through memory in the order of their numbers may take them in reverse. The queue has it
// start at the end where the last kernel stopped, since a GPU's cache still holds that part of its tensors.

#include "common/base.cl"

// Stands in for get_group_id(0).
INLINE uint group_number(uint is_reversed) { return is_reversed ? get_num_groups(0) - 1 - get_group_id(0) : get_group_id(0); }
