namespace n { enum class E : char { a , b = 4 } ; template < class T , int N = 2 > struct V { T at [ N ] ; __device__ T & operator [ ] ( int i ) { return at [ i ] ; } } ; }
struct B { int x = 1 ; unsigned y : 3 ; __device__ B ( int x ) : x ( x ) , y ( 2 ) { } __device__ ~ B ( ) { x = 0 ; } __device__ operator float ( ) const { return x ; } } ;
struct D : B { using B :: B ; union { float f ; short s [ 2 ] ; } ; static constexpr long c = sizeof ( B ) ; } ;
template < class T > struct W { using type = T ; } ; template < class T > struct W < T * > : W < const T > { } ;
template < class ... T > __device__ constexpr auto sum ( T ... v ) { return ( v + ... + 0 ) ; }
__device__ int g ( int v , int w = 2 ) { switch ( v ) { case 1 : w ++ ; default : break ; } again : if ( -- v > 0 ) goto again ; return w ; }
__constant__ float table [ ] = { 1 , 2.5f } ; __device__ const char * text = "abc" ; typedef int ( * F ) ( int , int ) ;
__global__ void k ( float * p , n :: V < int > v , bool flag ) { extern __shared__ float tile [ ] ; const int size = sum ( 1 , 2 ) ; F f = flag ? g : nullptr ;
typename W < int * > :: type i = threadIdx . x ; D d ( i ) ; n :: V < float2 , size > a = { { 1 , 2 } } ; auto [ x , y ] = a [ 0 ] ;
auto add = [ & , x ] ( auto z ) mutable { p [ i ] += z * x ; } ; for ( auto & e : v . at ) { add ( e ) ; if ( e ) continue ; }
do { tile [ i ] = ( float ) d + static_cast < int > ( n :: E :: b ) ; __syncthreads ( ) ; } while ( * p < table [ f ( i , D :: c ) ] && ! text [ 1 ] ) ;
if constexpr ( size > 1 ) reinterpret_cast < float2 & > ( * p ) = a [ 1 ] ; else return ; atomicAdd ( p , y ) ; printf ( "%d" , d . y << 1 ) ; }
