_Float16 peer_last(_Float16 a, int b, _Float16 c) { return a * b + c; }
