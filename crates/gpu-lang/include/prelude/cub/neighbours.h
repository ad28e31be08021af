// What compares or combines each item of a tile with the one beside it. The items are in the blocked arrangement.
namespace cub {

template <class T, int Threads> struct __edge_items {
    T first[Threads], last[Threads];

    // The item before the thread's own. Before the tile's first stands `outside`, if there is one.
    template <class... Outside> T before(int rank, Outside... outside) const {
        T item = last[max(rank - 1, 0)];
        ((item = rank == 0 ? outside : item), ...);
        return item;
    }
    template <class... Outside> T after(int rank, Outside... outside) const {
        T item = first[min(rank + 1, Threads - 1)];
        ((item = rank == Threads - 1 ? outside : item), ...);
        return item;
    }
    template <int Items> void publish(int rank, const T (&items)[Items]) {
        first[rank] = items[0];
        last[rank] = items[Items - 1];
        __syncthreads();
    }
};

template <class T, int X, int Y = 1, int Z = 1, int = 0>
class BlockDiscontinuity : __block_collective<__edge_items<T, X * Y * Z>, X, Y, Z> {
    __GPU_CUB_COLLECTIVE(BlockDiscontinuity, __edge_items<T, X * Y * Z>)

    template <int Items, class Flag, class Op, class... Outside>
    void FlagHeads(Flag (&heads)[Items], T (&items)[Items], Op op, Outside... predecessor) {
        __storage.publish(__rank, items);
        __heads(heads, items, op, T(predecessor)...);
    }
    template <int Items, class Flag, class Op, class... Outside>
    void FlagTails(Flag (&tails)[Items], T (&items)[Items], Op op, Outside... successor) {
        __storage.publish(__rank, items);
        __tails(tails, items, op, T(successor)...);
    }
    template <int Items, class Flag, class Op>
    void FlagHeadsAndTails(Flag (&heads)[Items], Flag (&tails)[Items], T (&items)[Items], Op op) {
        FlagHeads(heads, items, op);
        __tails(tails, items, op);
    }
    template <int Items, class Flag, class Op>
    void FlagHeadsAndTails(Flag (&heads)[Items], Flag (&tails)[Items], T successor, T (&items)[Items], Op op) {
        FlagHeads(heads, items, op);
        __tails(tails, items, op, successor);
    }
    template <int Items, class Flag, class Op>
    void FlagHeadsAndTails(Flag (&heads)[Items], T predecessor, Flag (&tails)[Items], T (&items)[Items], Op op) {
        FlagHeads(heads, items, op, predecessor);
        __tails(tails, items, op);
    }
    template <int Items, class Flag, class Op>
    void FlagHeadsAndTails(
        Flag (&heads)[Items], T predecessor, Flag (&tails)[Items], T successor, T (&items)[Items], Op op) {
        FlagHeads(heads, items, op, predecessor);
        __tails(tails, items, op, successor);
    }

private:
    // The operator may also want the place of the second item.
    template <class Op> static bool __differs(Op& op, T& a, T& b, int place) {
        if constexpr (std::is_invocable_v<Op&, T&, T&, int>) return op(a, b, place);
        else return op(a, b);
    }
    template <int Items, class Flag, class Op, class... Outside>
    void __heads(Flag (&heads)[Items], T (&items)[Items], Op op, Outside... outside) {
        T before = __storage.before(__rank, outside...);
#pragma unroll
        for (int i = 0; i < Items; i++) {
            const bool is_first = i == 0 && __rank == 0 && sizeof...(Outside) == 0;
            heads[i] = is_first || __differs(op, i ? items[i - 1] : before, items[i], __rank * Items + i);
        }
    }
    template <int Items, class Flag, class Op, class... Outside>
    void __tails(Flag (&tails)[Items], T (&items)[Items], Op op, Outside... outside) {
        T after = __storage.after(__rank, outside...);
#pragma unroll
        for (int i = 0; i < Items; i++) {
            const bool is_last = i == Items - 1 && __rank == __threads - 1 && sizeof...(Outside) == 0;
            tails[i] = is_last || __differs(op, items[i], i < Items - 1 ? items[i + 1] : after, __rank * Items + i + 1);
        }
    }
};

// An item with no neighbour, or past the valid ones, is left as it is.
template <class T, int X, int Y = 1, int Z = 1, int = 0>
class BlockAdjacentDifference : __block_collective<__edge_items<T, X * Y * Z>, X, Y, Z> {
    __GPU_CUB_COLLECTIVE(BlockAdjacentDifference, __edge_items<T, X * Y * Z>)

    template <int Items, class Output, class Op, class... Outside>
    void SubtractLeftPartialTile(T (&items)[Items], Output (&output)[Items], Op op, int valid, Outside... predecessor) {
        __storage.publish(__rank, items);
        T before = __storage.before(__rank, T(predecessor)...);
#pragma unroll
        for (int i = Items - 1; i >= 0; i--) {
            const int place = __rank * Items + i;
            if (place >= valid || (place == 0 && sizeof...(Outside) == 0)) output[i] = items[i];
            else output[i] = op(items[i], i ? items[i - 1] : before);
        }
    }
    template <int Items, class Output, class Op, class... Outside>
    void SubtractRightPartialTile(T (&items)[Items], Output (&output)[Items], Op op, int valid, Outside... successor) {
        __storage.publish(__rank, items);
        T after = __storage.after(__rank, T(successor)...);
#pragma unroll
        for (int i = 0; i < Items; i++) {
            if (__rank * Items + i + 1 >= valid + int(sizeof...(Outside))) output[i] = items[i];
            else output[i] = op(items[i], i < Items - 1 ? items[i + 1] : after);
        }
    }
    template <int Items, class Output, class Op, class... Outside>
    void SubtractLeft(T (&items)[Items], Output (&output)[Items], Op op, Outside... predecessor) {
        SubtractLeftPartialTile(items, output, op, __threads * Items, predecessor...);
    }
    template <int Items, class Output, class Op, class... Outside>
    void SubtractRight(T (&items)[Items], Output (&output)[Items], Op op, Outside... successor) {
        SubtractRightPartialTile(items, output, op, __threads * Items, successor...);
    }
};

}  // namespace cub
