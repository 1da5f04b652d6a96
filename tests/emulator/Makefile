# Builds the stand-in libraries into $(BUILD). `run` calls this.

# No real NVRTC has this version, so a cubin cache cannot mistake what the stand-in makes for machine code.
VERSION = 99
COMPILE = g++ -std=c++20 -Wall -Wextra -Werror -shared -fPIC -DVERSION=$(VERSION) -o $@ $(filter %.cpp,$^)
DEVICE = $(wildcard device/*)

all: $(BUILD)/libcuda.so $(BUILD)/libcublas.so $(BUILD)/libnvrtc.so $(BUILD)/libnvtx3interop.so.1 $(BUILD)/kernels/current

$(BUILD)/libcuda.so: driver.cpp scheduler.cpp tensor_core.cpp traffic.cpp $(wildcard *.h device/*.h) Makefile
	$(COMPILE) -O2 -fpeel-loops -fvect-cost-model=dynamic -fno-semantic-interposition -fcf-protection=none

$(BUILD)/libcublas.so: cublas.cpp driver.h traffic.h Makefile | $(BUILD)/libcuda.so
	$(COMPILE) -O3 -L$(BUILD) -lcuda

$(BUILD)/libnvrtc.so: nvrtc.cpp Makefile
	$(COMPILE) -DSOURCE_FOLDER='"$(CURDIR)"' -DBUILD_FOLDER='"$(BUILD)"'

$(BUILD)/libnvtx3interop.so.1: nvtx.cpp Makefile
	$(COMPILE)

# Compiled kernels are kept until a twin or the compiler changes.
$(BUILD)/kernels/current: $(DEVICE) $(BUILD)/libnvrtc.so
	rm -rf $(@D) && mkdir $(@D) && touch $@
