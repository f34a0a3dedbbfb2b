#ifndef CLARION_SHAPE_H
#define CLARION_SHAPE_H

#endif
