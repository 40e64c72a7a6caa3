VPATH = $(dir $(firstword $(MAKEFILE_LIST)))
FLAGS = -O2 -Werror -Rpass=nestfold
CFLAGS = $(FLAGS) $(EXTRA)
CXXFLAGS = $(CFLAGS)
FFLAGS = $(CFLAGS)

photo: main.o brighten.o total.o amplify.o
	$(FC) $(FLAGS) $(LDFLAGS) $^ -o $@

%.o: %.f90
	$(FC) $(FFLAGS) -c $< -o $@
