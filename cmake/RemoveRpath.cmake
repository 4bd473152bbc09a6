# Some compilers, such as conda's, write their own folder into all that they link. A library that is loaded into a host
# must not lead it there.
file(RPATH_REMOVE FILE ${library})
