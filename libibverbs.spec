# Our files have rdma-core's names, so they go into a tree of their own.
%global tree %{_prefix}/lib/verbena

# Only verbena-default may satisfy other packages, and ours must not ask for rdma-core.
%global __provides_exclude_from ^%{tree}/
%global __requires_exclude ^(pkgconfig[(])?lib(ibverbs|rdmacm|mlx4)[.)]

# The Makefile optimises at link time where that pays.
%global _lto_cflags %{nil}

Name:           verbena
Version:        0.1.0
Release:        1%{?dist}
Summary:        Software RDMA device, and a launcher for programs that use it
License:        BSD-2-Clause OR GPL-2.0-only
Source0:        verbena-%{version}.tar.gz
ExclusiveArch:  x86_64 aarch64

# On Debian, rpm's database knows of nothing that is installed.
%if "%{_vendor}" != "debian"
BuildRequires:  gcc
BuildRequires:  make
BuildRequires:  pkgconfig(libnl-3.0)
BuildRequires:  pkgconfig(libnl-route-3.0)
%endif

%global same %{?_isa} = %{version}-%{release}
Requires:       verbena-libibverbs%{same}
Requires:       verbena-librdmacm%{same}
Requires:       verbena-mlx4%{same}

%description
"verbena run COMMAND" starts an unchanged RDMA program on Verbena's libraries
and a software ConnectX-3 that needs no card, privilege or kernel module. It
can also explain the program's mistakes, trace it, and inject faults. Programs
that are started in any other way keep the system's libraries.

%package libibverbs
Summary:        Verbena's RDMA verbs library
Recommends:     verbena-mlx4%{same}

%description libibverbs
This libibverbs finds RDMA devices, loads their providers, and records the
reason for each failure. It is kept in %{tree}/lib.

%package librdmacm
Summary:        Verbena's RDMA connection manager library
Requires:       verbena-libibverbs%{same}

%description librdmacm
This librdmacm connects queue pairs by IP address, and has rsockets and their
preload library. It is kept in %{tree}/lib.

%package mlx4
Summary:        Verbena's provider for ConnectX-2 and ConnectX-3 adapters
Requires:       verbena-libibverbs%{same}

%description mlx4
Verbena's libibverbs loads this libmlx4 to drive the queues of those adapters,
and of the software device.

%package devel
Summary:        Development files for Verbena's libraries
Requires:       verbena-libibverbs%{same}
Requires:       verbena-librdmacm%{same}
Requires:       verbena-mlx4%{same}
Requires:       /usr/include/rdma/ib_user_verbs.h

%description devel
Headers, manual pages and pkg-config files. To build with them, add
%{tree}/lib/pkgconfig to PKG_CONFIG_PATH.

%package libibverbs-utils
Summary:        Example programs for Verbena's libibverbs
Requires:       verbena-libibverbs%{same}

%description libibverbs-utils
ibv_devinfo, the pingpongs and others, which describe devices and bounce
messages between them. They are in %{tree}/bin.

%package librdmacm-utils
Summary:        Example programs for Verbena's librdmacm
Requires:       verbena-librdmacm%{same}

%description librdmacm-utils
rping, rstream, ucmatose and others, which connect by IP address and exchange
data. They are in %{tree}/bin.

%package default
Summary:        Makes Verbena the system's libibverbs and librdmacm
Requires:       verbena-libibverbs%{same}
Requires:       verbena-librdmacm%{same}
Requires:       verbena-mlx4%{same}
Provides:       libibverbs = 44.0
Provides:       libibverbs%{?_isa} = 44.0
Provides:       librdmacm = 44.0
Provides:       librdmacm%{?_isa} = 44.0
# rpm derives nothing from links. scripts/packages compares these with the libraries.
Provides:       libibverbs.so.1()(64bit)
Provides:       %(printf 'libibverbs.so.1(IBVERBS_1.%%s)(64bit) ' 0 1 $(seq 5 18))
Provides:       libibverbs.so.1(IBVERBS_PRIVATE_34)(64bit)
Provides:       libibverbs.so.1(VERBENA_1.0)(64bit)
Provides:       librdmacm.so.1()(64bit)
Provides:       %(printf 'librdmacm.so.1(RDMACM_1.%%s)(64bit) ' $(seq 0 5))

%description default
With this package every program loads Verbena's two libraries, and they satisfy
other packages' dependencies. The distribution's providers keep working. It
replaces no file: removing it brings back the libraries that were in use.

%prep
%setup -q

%build
# The Makefile chooses a level for each part, and a later -O2 would undo the data path's -O3.
CFLAGS=$(echo "${CFLAGS:-%{optflags}}" | sed 's/-O2//g')
%configure --prefix=%{tree} --exec-prefix=%{tree} --bindir=%{tree}/bin --libdir=%{tree}/lib \
	--includedir=%{tree}/include --docdir=%{_docdir}/verbena
%make_build

%install
%make_install
find %{buildroot} -name '*.la' -delete

mkdir -p %{buildroot}%{_bindir}
ln -sr %{buildroot}%{tree}/bin/verbena %{buildroot}%{_bindir}
man/add-suffix %{buildroot}%{_mandir}

mkdir %{buildroot}%{tree}/default
ln -s ../lib/libibverbs.so.1 ../lib/librdmacm.so.1 %{buildroot}%{tree}/default
mkdir -p %{buildroot}%{_sysconfdir}/ld.so.conf.d
echo %{tree}/default >%{buildroot}%{_sysconfdir}/ld.so.conf.d/00-verbena.conf

%post default -p /sbin/ldconfig

%postun default -p /sbin/ldconfig

%files
%doc %{_docdir}/verbena
%{_bindir}/verbena
%{_datadir}/bash-completion/completions/verbena
%{_mandir}/man[17]/verbena*
%{tree}/bin/verbena
%{tree}/lib/verbena

%files libibverbs
%license COPYING LICENSES
%dir %{tree}
%dir %{tree}/bin
%dir %{tree}/lib
%{tree}/lib/libibverbs.so.*

%files librdmacm
%{tree}/lib/librdmacm.so.*
%{tree}/lib/rsocket

%files mlx4
%{tree}/lib/libmlx4.so.*

%files devel
%{tree}/include
%{tree}/lib/*.so
%{tree}/lib/pkgconfig
%{_mandir}/man3/*
%{_mandir}/man7/r*

%files libibverbs-utils
%{tree}/bin/ibv_*
%{_mandir}/man1/ibv_*

%files librdmacm-utils
%{tree}/bin/[!iv]*
%{_mandir}/man1/[!iv]*

%files default
%config %{_sysconfdir}/ld.so.conf.d/00-verbena.conf
%{tree}/default

%changelog
* Fri Dec 25 2026 Verbena maintainers <maintainers@users.noreply.verbena.example> - 0.1.0-1
- First release.
