# Builds the benchmark programs. The runner asks for them one by one, and finds Go.

OUT ?= ../build/perf
CLANG ?= clang++-19
GCC ?= g++-12
GO ?= go

COMMON = -std=c++20 -pthread -Wall -Wextra -I. -MMD -MP -MF $@.d
PEER = $(CLANG) $(COMMON) -O3 -DNDEBUG
WEFT = $(COMMON) -O2 -I../include

LIBS_asio = -lssl -lcrypto
LIBS_bare = -luring
LIBS_tbb = -ltbb
LIBS_tls = -lssl -lcrypto

.DELETE_ON_ERROR:

$(OUT)/weft-clang/%: weft/%.cpp $(OUT)/counters.o
	@mkdir -p $(@D)
	$(CLANG) $(WEFT) $< $(OUT)/counters.o -o $@ -luring -lfmt $(LIBS_$*)

$(OUT)/weft-gcc/%: weft/%.cpp $(OUT)/counters.o
	@mkdir -p $(@D)
	$(GCC) $(WEFT) $< $(OUT)/counters.o -o $@ -luring -lfmt $(LIBS_$*)

$(OUT)/weft-compiled/%: weft/%.cpp $(OUT)/counters.o $(OUT)/libweft.o
	@mkdir -p $(@D)
	$(CLANG) $(WEFT) -DWEFT_COMPILED $(filter %.cpp %.o,$^) -o $@ -luring -lfmt

# The whole workload, `main` included, is in one shared object and the runtime in another.
$(OUT)/weft-shared/%: weft/%.cpp $(OUT)/counters.o $(OUT)/libweft.so
	@mkdir -p $(@D)
	$(CLANG) $(WEFT) -DWEFT_COMPILED -MT $@ -fPIC -shared $< -o $@.so \
	  $(abspath $(OUT))/libweft.so -lfmt
	$(CLANG) $(OUT)/counters.o $(abspath $@.so) -o $@

$(OUT)/libweft.o: ../lib/weft.cpp
	$(CLANG) $(WEFT) -fPIC -c $< -o $@

$(OUT)/libweft.so: $(OUT)/libweft.o
	$(CLANG) -shared $< -o $@ -luring -lfmt

$(OUT)/counters.o: support/counters.cpp
	$(GCC) $(COMMON) -O2 -c $< -o $@

$(OUT)/load: load/main.cpp
	$(PEER) $< -o $@ -lssl -lcrypto

$(OUT)/asio $(OUT)/bare $(OUT)/tbb: $(OUT)/%: peers/%/main.cpp
	$(PEER) $< -o $@ $(LIBS_$*)

$(OUT)/go: $(wildcard peers/go/*)
	cd peers/go && CGO_ENABLED=0 GOTOOLCHAIN=local $(GO) build -p 1 -buildvcs=false -o $(abspath $@)

$(OUT)/tokio: peers/tokio/Cargo.toml $(wildcard peers/tokio/src/*)
	cd peers/tokio && cargo build --release --jobs 1 --target-dir $(abspath $(OUT))/cargo
	cp $(OUT)/cargo/release/tokio-peer $@

$(OUT)/blocks.bin:
	head -c 4194304 /dev/zero | tr '\0' w > $@

$(OUT)/certificate.pem:
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 3650 \
	  -subj /CN=localhost -keyout $(OUT)/key.pem -out $@

include samples/rules.mk

-include $(wildcard $(OUT)/*.d $(OUT)/weft-*/*.d)
