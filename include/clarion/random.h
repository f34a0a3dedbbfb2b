#ifndef CLARION_RANDOM_H
#define CLARION_RANDOM_H

#endif
