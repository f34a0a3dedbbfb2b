/*
 * Clarion's host API.
 *
 * Errors    A function that can fail returns a status, and clarion_last_error() says why. A refused
 *           call changes nothing. The library never prints, exits or aborts.
 * Threads   Any thread may call anything, but none may write a tensor that another is using.
 * Owning    Arguments stay the caller's. Release what a function hands back through a pointer.
 * Structs   A parameter struct starts with its size. Give `sizeof` it to its _init function, and
 *           then set fields. The program then runs with any later library, and with an earlier one
 *           unless it sets a field that this lacks, which is CLARION_ERR_UNSUPPORTED.
 * Interop   <clarion/opencl.h> and <clarion/dlpack.h> are included on their own.
 *
 * Every op follows these rules:
 *
 * Queueing  It is queued on the handle that is its first argument, and may finish after the call
 *           returns. Its tensors must be on that handle's device.
 * Outputs   An output is a `clarion_tensor **`. Point it at NULL to receive a new tensor. Point it
 *           at any view of the right shape and dtype to have the result written there. Where an op
 *           has several outputs, a NULL pointer means that this one is not wanted.
 * Overlap   An output may overlap inputs: the result is as though all were read first. It may not
 *           overlap itself or another output.
 * Axes      For rank r they lie in [-r, r), and negative ones count from the end. Rank 0 takes 0
 *           and -1.
 * Empty     Axes of size 0 are valid, and an empty result is a success.
 */
#ifndef CLARION_H
#define CLARION_H

#include <clarion/attention.h>
#include <clarion/call.h>
#include <clarion/convolution.h>
#include <clarion/creation.h>
#include <clarion/device.h>
#include <clarion/elementwise.h>
#include <clarion/expression.h>
#include <clarion/image.h>
#include <clarion/indexing.h>
#include <clarion/int8.h>
#include <clarion/layer.h>
#include <clarion/library.h>
#include <clarion/linalg.h>
#include <clarion/norm.h>
#include <clarion/quantized.h>
#include <clarion/random.h>
#include <clarion/reduce.h>
#include <clarion/shape.h>
#include <clarion/softmax.h>
#include <clarion/tensor.h>
#include <clarion/training.h>
#include <clarion/types.h>

#endif
