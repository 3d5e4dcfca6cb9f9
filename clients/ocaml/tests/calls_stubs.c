#include <caml/callback.h>
#include <caml/mlvalues.h>

double weigh(intnat a, value b, value c, value d, value e, value f, int32_t g, double h, value text) {
    intnat middle = 2 * Long_val(b) + 3 * Long_val(c) + 4 * Long_val(d) + 5 * Long_val(e) + 6 * Long_val(f);
    return a + middle + 7 * g + h + caml_string_length(text);
}

value call_back(value function, value argument) { return caml_callback(function, argument); }
