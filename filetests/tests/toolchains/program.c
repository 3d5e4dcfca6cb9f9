/* Uses library.mach, and changes its data first. */
extern long counter;
extern _Thread_local long per_thread;
void report(int);
int from_program = 9;

int main(void) {
    counter += 2;
    per_thread += 10;
    report(2);
}
