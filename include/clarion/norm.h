#ifndef CLARION_NORM_H
#define CLARION_NORM_H

#endif
