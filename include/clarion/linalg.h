#ifndef CLARION_LINALG_H
#define CLARION_LINALG_H

#endif
