# The samples and the servers that they are measured beside. What the runner starts for each is a
# script that hands the server to measure.py.

SAMPLE_SOURCES = $(shell find ../include ../samples -name '*pp')
SAMPLE = -std=c++20 -pthread -O2 -I../include ../samples/$*.cpp $(wildcard ../samples/$*/*.cpp)
SAMPLE_SCRIPTS = $(foreach build,clang gcc,$(OUT)/weft-$(build)/redis $(OUT)/weft-$(build)/http)

# Takes the kind of server and its program. The script runs in $(OUT).
define measuring_script
printf '#!/bin/sh\nexec /usr/bin/python3 "%s" %s %s "$$@"\n' \
  '$(CURDIR)/samples/measure.py' $1 $2 > $@
chmod +x $@
endef

$(OUT)/weft-clang/%-server: $(SAMPLE_SOURCES)
	@mkdir -p $(@D)
	$(CLANG) $(SAMPLE) -o $@ -luring -lfmt

$(OUT)/weft-gcc/%-server: $(SAMPLE_SOURCES)
	@mkdir -p $(@D)
	$(GCC) $(SAMPLE) -o $@ -luring -lfmt

$(SAMPLE_SCRIPTS): $(OUT)/%: $(OUT)/%-server
	$(call measuring_script,sample,./$*-server)

$(OUT)/redis-server:
	$(call measuring_script,redis-server,redis-server)

$(OUT)/nginx:
	$(call measuring_script,nginx,/usr/sbin/nginx)

$(OUT)/go-http: $(OUT)/go
	$(call measuring_script,go,./go)
