struct pair { int a; float b; };
union either { double d; struct pair pair; };
struct big { _Alignas(16) long l[3]; char c; };
struct handle { long l[5]; };

struct big widen(union either, struct handle);
signed char narrow(int);
void report(struct big);

struct pair make_pair(int a, float b) { return (struct pair){a, b}; }
int signed_byte(signed char byte) { return byte; }
unsigned char unsigned_byte(void) { return 255; }

int main(void) {
    struct big big = widen((union either){.pair = {-3, 0}}, (struct handle){{0, 0, 0, 0, 30}});
    report(big);
    return big.l[0] != -3 || narrow(384) != -128;
}
