# cmake -DFROM=FILE -DTO=FILE -P QuoteFile.cmake: writes a file's text as a C++ string literal.
file(READ ${FROM} text)
file(WRITE ${TO} "R\"embedded(${text})embedded\"\n")
