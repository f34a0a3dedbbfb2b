/* An array that is indexed at run time, and too large for any GPU's registers. */
__kernel void scratch(__global int *x, int n)
{
    int table[1024];
    for (int i = 0; i < n; i++)
        table[x[get_global_id(0) + i]] = i;
    x[get_global_id(0)] = table[x[n]];
}
