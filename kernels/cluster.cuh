// Messages between the blocks of a cluster, through their shared memory, with no cluster-wide barrier.
#pragma once

#include "common.cuh"

template <class Message> struct Inbox {
    alignas(16) Message messages[2];
    Mbarrier filled[2];
};

// In each round, every block sends to every block, and then receives BYTES in all.
//
// Two buffers are enough if each block has a __syncthreads between reading a message and sending its part of the next.
// Nobody can then finish round n + 1, and start to write round n + 2, before everybody has read round n.
template <class Message, unsigned BYTES> struct Channel {
    Inbox<Message>& inbox;
    unsigned round = 0;

    // By the whole cluster.
    DEVICE explicit Channel(Inbox<Message>& inbox) : inbox(inbox) {
        if (threadIdx.x < 2) initialise(inbox.filled[threadIdx.x]);
        __syncwarp();
        cluster_sync();  // before anybody sends
    }

    // No block leaves while its stores are on their way.
    DEVICE ~Channel() {
        __syncwarp();
        cluster_sync();
    }

    // This round's buffer, in which `send` is given a place.
    DEVICE Message& buffer() const { return inbox.messages[round % 2]; }
    DEVICE void send(int rank, void* place, uint4 bits) const {
        store_async(rank, place, bits, inbox.filled[round % 2]);
    }

    // By the whole block.
    DEVICE const Message& receive() {
        if (threadIdx.x == 0) expect_bytes(inbox.filled[round % 2], BYTES);
        wait_for_phase(inbox.filled[round % 2], round / 2 % 2);
        __syncwarp();
        const Message& message = buffer();
        ++round;
        return message;
    }
};
