/* Servers built against glibc 2.25 or older include this header, which is gone. */
#include <locale.h>
