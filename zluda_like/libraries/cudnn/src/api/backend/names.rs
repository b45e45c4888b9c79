//! The kinds of descriptor in the graph interface, and their attributes.

use std::ops::Range;

/// `cudnnBackendAttributeType_t`
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Type(pub i32);

impl Type {
    const HANDLE: Type = Type(0);
    const DATA_TYPE: Type = Type(1);
    const BOOLEAN: Type = Type(2);
    pub const INT64: Type = Type(3);
    pub const FLOAT: Type = Type(4);
    pub const DOUBLE: Type = Type(5);
    const POINTER: Type = Type(6);
    pub const DESCRIPTOR: Type = Type(15);
    const INT32: Type = Type(23);

    pub fn bytes(self) -> usize {
        match self {
            Type::BOOLEAN => 1,
            Type::HANDLE | Type::INT64 | Type::DOUBLE | Type::POINTER | Type::DESCRIPTOR => 8,
            _ => 4,
        }
    }
}

/// Declares each kind with its number and the range of its attributes' numbers, and those of its
/// attributes that we know.
macro_rules! kinds {
    ($($kind:ident = $code:literal, $range:expr => {
        $($name:ident = $number:literal: $ty:expr),*
    })*) => {
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub enum Kind {
            $($kind,)*
        }

        impl Kind {
            pub fn of(code: i32) -> Option<Kind> {
                match code {
                    $($code => Some(Kind::$kind),)*
                    _ => None,
                }
            }

            pub fn attributes(self) -> Range<i32> {
                match self {
                    $(Kind::$kind => $range,)*
                }
            }
        }

        $($(pub const $name: i32 = $number;)*)*

        pub fn type_of(attribute: i32) -> Option<Type> {
            match attribute {
                $($($name => Some($ty),)*)*
                _ => None,
            }
        }
    };
}

const DESCRIPTOR: Type = Type::DESCRIPTOR;
const INT64: Type = Type::INT64;
/// A single will do too.
const REAL: Type = Type::DOUBLE;

kinds! {
    PointwiseSettings = 0, 0..100 => {
        FUNCTION = 0: Type(14), FUNCTION_PRECISION = 1: Type::DATA_TYPE, NANS = 2: Type(10),
        LOWER_CLIP = 3: REAL, UPPER_CLIP = 4: REAL, LOWER_SLOPE = 5: REAL, ELU_ALPHA = 6: REAL,
        SOFTPLUS_BETA = 7: REAL, SWISH_BETA = 8: REAL, AXIS = 9: INT64
    }
    ConvolutionSettings = 1, 100..200 => {
        CONVOLUTION_PRECISION = 100: Type::DATA_TYPE, CONVOLUTION_MODE = 101: Type(7),
        DILATIONS = 102: INT64, FILTER_STRIDES = 103: INT64, PADDINGS_AFTER = 104: INT64,
        PADDINGS_BEFORE = 105: INT64, SPATIAL_RANK = 106: INT64
    }
    Engine = 2, 1300..1400 => {
        ENGINE_GRAPH = 1300: DESCRIPTOR, ENGINE_INDEX = 1301: INT64, KNOBS = 1302: DESCRIPTOR,
        NUMERICAL_NOTES = 1303: Type(11), LAYOUTS = 1304: DESCRIPTOR,
        BEHAVIOUR_NOTES = 1305: Type(19), ENGINE_MULTIPROCESSORS = 1306: Type::INT32
    }
    Configuration = 3, 300..400 => {
        ENGINE = 300: DESCRIPTOR, INTERMEDIATES = 301: DESCRIPTOR, KNOB_CHOICES = 302: DESCRIPTOR,
        CONFIGURATION_WORKSPACE = 303: INT64, SHARED_BYTES = 304: Type::INT32
    }
    Heuristic = 4, 200..300 => {
        HEURISTIC_MODE = 200: Type(8), HEURISTIC_GRAPH = 201: DESCRIPTOR, RESULTS = 202: DESCRIPTOR,
        HEURISTIC_MULTIPROCESSORS = 203: Type::INT32
    }
    Plan = 5, 400..500 => {
        PLAN_HANDLE = 400: Type::HANDLE, CONFIGURATION = 401: DESCRIPTOR,
        PLAN_WORKSPACE = 402: INT64
    }
    KnobChoice = 7, 600..700 => {}
    Knob = 8, 1200..1300 => {}
    Forward = 10, 700..706 => {
        FORWARD_ALPHA = 700: REAL, FORWARD_BETA = 701: REAL, FORWARD_SETTINGS = 702: DESCRIPTOR,
        FORWARD_W = 703: DESCRIPTOR, FORWARD_X = 704: DESCRIPTOR, FORWARD_Y = 705: DESCRIPTOR
    }
    FilterGradient = 11, 712..718 => {
        FILTER_ALPHA = 712: REAL, FILTER_BETA = 713: REAL, FILTER_SETTINGS = 714: DESCRIPTOR,
        FILTER_W = 715: DESCRIPTOR, FILTER_X = 716: DESCRIPTOR, FILTER_Y = 717: DESCRIPTOR
    }
    DataGradient = 12, 706..712 => {
        DATA_ALPHA = 706: REAL, DATA_BETA = 707: REAL, DATA_SETTINGS = 708: DESCRIPTOR,
        DATA_W = 709: DESCRIPTOR, DATA_X = 710: DESCRIPTOR, DATA_Y = 711: DESCRIPTOR
    }
    Pointwise = 13, 750..770 => {
        POINTWISE_SETTINGS = 750: DESCRIPTOR, FIRST = 751: DESCRIPTOR, SECOND = 752: DESCRIPTOR,
        POINTWISE_Y = 753: DESCRIPTOR, FIRST_FACTOR = 754: REAL, SECOND_FACTOR = 755: REAL,
        THIRD = 758: DESCRIPTOR
    }
    Graph = 15, 800..900 => {
        GRAPH_HANDLE = 800: Type::HANDLE, OPERATIONS = 801: DESCRIPTOR, ENGINE_COUNT = 802: INT64,
        HAS_DYNAMIC_SHAPES = 803: Type::BOOLEAN
    }
    Pointers = 16, 1000..1100 => {
        IDS = 1000: INT64, ADDRESSES = 1001: Type::POINTER, WORKSPACE = 1003: Type::POINTER
    }
    Tensor = 17, 900..1000 => {
        ALIGNMENT = 900: INT64, DATA_TYPE = 901: Type::DATA_TYPE, SIZES = 902: INT64,
        STRIDES = 903: INT64, ID = 906: INT64, IS_VIRTUAL = 907: Type::BOOLEAN,
        IS_BY_VALUE = 908: Type::BOOLEAN
    }
    ProductSettings = 18, 1500..1520 => {
        PRODUCT_PRECISION = 1500: Type::DATA_TYPE, PADDING_VALUE = 1503: REAL
    }
    Product = 19, 1520..1600 => {
        A = 1520: DESCRIPTOR, B = 1521: DESCRIPTOR, C = 1522: DESCRIPTOR,
        PRODUCT_SETTINGS = 1523: DESCRIPTOR
    }
    ReductionSettings = 21, 1600..1610 => {
        JOIN = 1600: Type(18), REDUCTION_PRECISION = 1601: Type::DATA_TYPE,
        IS_DETERMINISTIC = 1602: Type::BOOLEAN
    }
    Reduction = 22, 1610..1620 => {
        REDUCTION_X = 1610: DESCRIPTOR, REDUCTION_Y = 1611: DESCRIPTOR,
        REDUCTION_SETTINGS = 1612: DESCRIPTOR
    }
    Reshape = 31, 2200..2250 => { RESHAPE_X = 2200: DESCRIPTOR, RESHAPE_Y = 2201: DESCRIPTOR }
    RandomSettings = 32, 2300..2310 => {
        DISTRIBUTION = 2300: Type(29), MEAN = 2301: REAL, DEVIATION = 2302: REAL,
        GREATEST = 2303: REAL, LEAST = 2304: REAL, PROBABILITY = 2305: REAL
    }
    Random = 33, 2310..2400 => {
        RANDOM_Y = 2310: DESCRIPTOR, SEED = 2311: DESCRIPTOR, RANDOM_SETTINGS = 2312: DESCRIPTOR,
        OFFSET = 2313: DESCRIPTOR
    }
}
