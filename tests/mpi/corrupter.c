/* Preloaded into berth-mpi, it flips one bit of the 64 KiB messages from rank 2 to rank 1. */
#include <mpi.h>

__attribute__((visibility("default"))) int MPI_Sendrecv(const void *sendbuf, int sendcount,
                                                        MPI_Datatype sendtype, int dest,
                                                        int sendtag, void *recvbuf, int recvcount,
                                                        MPI_Datatype recvtype, int source,
                                                        int recvtag, MPI_Comm comm,
                                                        MPI_Status *status) {
    int rank, outcome = PMPI_Sendrecv(sendbuf, sendcount, sendtype, dest, sendtag, recvbuf,
                                      recvcount, recvtype, source, recvtag, comm, status);
    MPI_Comm_rank(comm, &rank);
    if (source == 2 && rank == 1 && recvcount == 64 << 10) ((char *)recvbuf)[800] ^= 1;
    return outcome;
}
